; MRF Studio.exe, which opens the window with no console behind it.
Target amd64-unicode
!include identity.nsh
Icon app.ico
SilentInstall silent

Section
    ${GetParameters} $0
    ClearErrors
    Exec '"$EXEDIR\python\pythonw.exe" -I -m mrfstudio $0'
    ${If} ${Errors}
        MessageBox MB_ICONSTOP "${NAME} needs the folder python beside it. If this is the zip, extract all of it first."
        SetErrorLevel 1
    ${EndIf}
SectionEnd
