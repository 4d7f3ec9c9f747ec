; setup.exe [/S] [/AllUsers] [/D=folder]
Target amd64-unicode
SetCompressor /SOLID ${COMPRESSOR}
!if ${COMPRESSOR} == lzma
    SetCompressorDictSize 16
!endif
!include identity.nsh
!include MUI2.nsh

!define WINDOW "$INSTDIR\${NAME}.exe"
!define UNINSTALLER "Uninstall ${NAME}.exe"
!define LISTED "Software\Microsoft\Windows\CurrentVersion\Uninstall\MRFStudio"
!define CLASSES "Software\Classes"
!define NEEDS_ADMINISTRATOR 740
!define IN_USE 32
!define CANNOT_WRITE 5

Var Scope ; user or machine

BrandingText "${NAME} ${VERSION}"
!define MUI_ICON app.ico
!define MUI_UNICON app.ico
!define MUI_FINISHPAGE_RUN "${WINDOW}"
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!define MUI_UNCONFIRMPAGE_TEXT_TOP "${NAME} will be removed. Your images, recipes, projects and settings stay."
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse STATUS TEXT
    MessageBox MB_ICONSTOP "${TEXT}" /SD IDOK
    SetErrorLevel ${STATUS}
    Quit
!macroend

; Windows does not let a running program be opened for writing.
!macro RefuseIfOpen PROGRAM
    ${If} ${FileExists} "${PROGRAM}"
        ClearErrors
        FileOpen $R0 "${PROGRAM}" a
        ${If} ${Errors}
            !insertmacro Refuse ${IN_USE} "${NAME} is running. Close it, and try again."
        ${EndIf}
        FileClose $R0
    ${EndIf}
!macroend

!macro RefuseIfRunning FOLDER
    !insertmacro RefuseIfOpen "${FOLDER}\python\python.exe"
    !insertmacro RefuseIfOpen "${FOLDER}\python\pythonw.exe"
!macroend

!macro EachSuffix DO
    !insertmacro ${DO} .tif
    !insertmacro ${DO} .tiff
    !insertmacro ${DO} .lsm
    !insertmacro ${DO} .stk
    !insertmacro ${DO} .czi
    !insertmacro ${DO} .nd2
    !insertmacro ${DO} .lif
    !insertmacro ${DO} .mrc
    !insertmacro ${DO} .png
    !insertmacro ${DO} .jpg
    !insertmacro ${DO} .jpeg
    !insertmacro ${DO} .bmp
    !insertmacro ${DO} .mrfproject
!macroend

; This adds to "Open with", and leaves the default program alone.
!macro Offer SUFFIX
    WriteRegStr SHCTX "${CLASSES}\${SUFFIX}\OpenWithProgids" MRFStudio.File ""
!macroend

!macro Withdraw SUFFIX
    DeleteRegValue SHCTX "${CLASSES}\${SUFFIX}\OpenWithProgids" MRFStudio.File
!macroend

; NSIS would cut a long PATH short, so Python edits it.
!macro EditPath VERB
    ExecWait '"$INSTDIR\python\pythonw.exe" -I "$INSTDIR\python\edit_path.py" ${VERB} $Scope "$INSTDIR"'
!macroend

Function .onInit
    StrCpy $Scope user
    UserInfo::GetAccountType
    Pop $1
    ${GetParameters} $0
    ClearErrors
    ${GetOptions} $0 /AllUsers $2
    ${IfNot} ${Errors}
        StrCpy $Scope machine
        ${If} $1 != Admin
            !insertmacro Refuse ${NEEDS_ADMINISTRATOR} "To install for all users, run this as an administrator."
        ${EndIf}
    ${ElseIf} $1 == Admin
        MessageBox MB_YESNO|MB_ICONQUESTION "Install ${NAME} for all users? No installs it for you alone." /SD IDNO IDNO +2
        StrCpy $Scope machine
    ${EndIf}
    ${If} $Scope == machine
        SetShellVarContext all
        StrCpy $0 "$PROGRAMFILES64\${NAME}"
    ${Else}
        StrCpy $0 "$LOCALAPPDATA\Programs\${NAME}"
    ${EndIf}
    ${If} $INSTDIR == ""
        ReadRegStr $INSTDIR SHCTX "${LISTED}" InstallLocation
    ${EndIf}
    ${If} $INSTDIR == ""
        StrCpy $INSTDIR $0
    ${EndIf}
FunctionEnd

Function RemoveEarlier
    Pop $0
    ${If} ${FileExists} "$0\${UNINSTALLER}"
        !insertmacro RefuseIfRunning $0
        DetailPrint "Removing the earlier version"
        ExecWait '"$0\${UNINSTALLER}" /S _?=$0'
        Delete "$0\${UNINSTALLER}"
        RMDir $0
    ${EndIf}
FunctionEnd

Section
    ; A folder that holds other things gets one of our own inside it, so that none of them is replaced.
    ReadRegStr $3 SHCTX "${LISTED}" InstallLocation
    ${DirState} $INSTDIR $0
    ${GetFileName} $INSTDIR $1
    ${If} $0 == 1
    ${AndIf} $1 != "${NAME}"
    ${AndIf} $3 != $INSTDIR
        StrCpy $INSTDIR "$INSTDIR\${NAME}"
    ${EndIf}
    ClearErrors
    CreateDirectory $INSTDIR
    GetTempFileName $0 $INSTDIR
    ${If} ${Errors}
        !insertmacro Refuse ${CANNOT_WRITE} "You may not write to $INSTDIR. Choose another folder."
    ${EndIf}
    Delete $0
    ${If} $3 != ""
        Push $3
        Call RemoveEarlier
    ${EndIf}
    !insertmacro RefuseIfRunning $INSTDIR

    SetOutPath $INSTDIR
    ; First, so that an installation that fills the disk can be removed.
    WriteUninstaller "$INSTDIR\${UNINSTALLER}"
    File /r "${STAGED}/*"
    WriteINIStr "$INSTDIR\python\setup.ini" setup scope $Scope
    CreateShortcut /NoWorkingDir "$SMPROGRAMS\${NAME}.lnk" "${WINDOW}"
    !insertmacro EditPath add

    WriteRegStr SHCTX "${CLASSES}\MRFStudio.File\DefaultIcon" "" "${WINDOW},0"
    WriteRegStr SHCTX "${CLASSES}\MRFStudio.File\shell\open\command" "" '"${WINDOW}" "%1"'
    !insertmacro EachSuffix Offer
    ${RefreshShellIcons}

    WriteRegStr SHCTX "${LISTED}" DisplayName "${NAME}"
    WriteRegStr SHCTX "${LISTED}" DisplayVersion "${VERSION}"
    WriteRegStr SHCTX "${LISTED}" DisplayIcon "${WINDOW}"
    WriteRegStr SHCTX "${LISTED}" InstallLocation $INSTDIR
    WriteRegStr SHCTX "${LISTED}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
    WriteRegStr SHCTX "${LISTED}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
    WriteRegDWORD SHCTX "${LISTED}" EstimatedSize ${KILOBYTES}
    WriteRegDWORD SHCTX "${LISTED}" NoModify 1
    WriteRegDWORD SHCTX "${LISTED}" NoRepair 1
SectionEnd

Function un.onInit
    ReadINIStr $Scope "$INSTDIR\python\setup.ini" setup scope
    ${If} $Scope == machine
        SetShellVarContext all
        UserInfo::GetAccountType
        Pop $0
        ${If} $0 != Admin
            ${IfNot} ${Silent}
                ExecShell runas "$INSTDIR\${UNINSTALLER}"
            ${EndIf}
            SetErrorLevel ${NEEDS_ADMINISTRATOR}
            Quit
        ${EndIf}
    ${EndIf}
    !insertmacro RefuseIfRunning $INSTDIR
FunctionEnd

Section Uninstall
    !insertmacro EditPath remove
    !insertmacro EachSuffix Withdraw
    DeleteRegKey SHCTX "${CLASSES}\MRFStudio.File"
    DeleteRegKey SHCTX "${LISTED}"
    Delete "$SMPROGRAMS\${NAME}.lnk"
    Delete "$INSTDIR\python\setup.ini"
    !include "${REMOVALS}"
    Delete "$INSTDIR\${UNINSTALLER}"
    RMDir $INSTDIR
SectionEnd
