; for_windows.py supplies TARGET, VERSION, FILES, KILOBYTES, REMOVAL, ICON and OUTPUT.
; NSIS's MultiUser.nsh is not used: it asks administrators to elevate even for a personal install, and
; stops on a message box in a silent one.

Target ${TARGET}
SetCompressor /SOLID lzma
SetCompressorDictSize 64
RequestExecutionLevel user
ManifestDPIAware true

!define NAME "Estimation Lab"
!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\estlab"
!define ERROR_IN_USE 32
!define ERROR_NEEDS_ADMINISTRATOR 740

Name "${NAME}"
OutFile "${OUTPUT}"
BrandingText "${NAME} ${VERSION}"
VIProductVersion "${VERSION}.0"
VIAddVersionKey ProductName "${NAME}"
VIAddVersionKey FileDescription "${NAME} Setup"
VIAddVersionKey FileVersion "${VERSION}"
VIAddVersionKey LegalCopyright ""

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh
!include x64.nsh

Var ForAll          ; 1 or 0
Var IsAdministrator ; 1 or 0
Var ModeWasGiven
Var GivenFolder
Var ForAllButton

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
Page custom AskMode TakeMode
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Fail CODE TEXT
  MessageBox MB_OK|MB_ICONSTOP "${TEXT}" /SD IDOK
  SetErrorLevel ${CODE}
  Quit
!macroend

!macro Begin
  SetRegView 64
  UserInfo::GetAccountType
  Pop $0
  StrCpy $IsAdministrator 0
  ${IfThen} $0 == "Admin" ${|} StrCpy $IsAdministrator 1 ${|}
!macroend

!macro UseMode
  ${If} $ForAll = 1
    SetShellVarContext all
  ${Else}
    SetShellVarContext current
  ${EndIf}
!macroend

; Starts PROGRAM again with an administrator's rights, unless this copy has them or needs none.
!macro Elevate PROGRAM ARGUMENTS
  ${If} $ForAll = 1
  ${AndIf} $IsAdministrator = 0
    ClearErrors
    ${IfNot} ${Silent}
      ExecShell runas "${PROGRAM}" "${ARGUMENTS}"
      ${IfNotThen} ${Errors} ${|} Quit ${|}
    ${EndIf}
    !insertmacro Fail ${ERROR_NEEDS_ADMINISTRATOR} "This needs an administrator, since it is for all users."
  ${EndIf}
!macroend

; Windows does not let a running program be opened for writing.
!macro RefuseIfRunning PROGRAM
  ${If} ${FileExists} "${PROGRAM}"
    ClearErrors
    FileOpen $0 "${PROGRAM}" a
    ${If} ${Errors}
      !insertmacro Fail ${ERROR_IN_USE} "Close ${NAME} on this computer, and try again. Nothing was changed."
    ${EndIf}
    FileClose $0
  ${EndIf}
!macroend

!macro RefuseIfRunningIn FOLDER
  !insertmacro RefuseIfRunning "${FOLDER}\${NAME}.exe"
  !insertmacro RefuseIfRunning "${FOLDER}\estlab.exe"
!macroend

Function .onInit
  ${IfNot} ${AtLeastWin10}
  ${OrIfNot} ${RunningX64}
    !insertmacro Fail 1 "${NAME} needs 64-bit Windows 10 or later."
  ${EndIf}
  !insertmacro Begin
  StrCpy $GivenFolder $INSTDIR ; from /D=

  ; With no word on it, follow an earlier install, or else this account's rights.
  ReadRegStr $1 HKCU "${KEY}" InstallLocation
  ReadRegStr $2 HKLM "${KEY}" InstallLocation
  ${If} $1 != ""
    StrCpy $ForAll 0
  ${ElseIf} $2 != ""
    StrCpy $ForAll 1
  ${Else}
    StrCpy $ForAll $IsAdministrator
  ${EndIf}
  ${GetParameters} $0
  ClearErrors
  ${GetOptions} $0 /AllUsers $1
  ${IfNot} ${Errors}
    StrCpy $ForAll 1
    StrCpy $ModeWasGiven 1
  ${EndIf}
  ClearErrors
  ${GetOptions} $0 /CurrentUser $1
  ${IfNot} ${Errors}
    StrCpy $ForAll 0
    StrCpy $ModeWasGiven 1
  ${EndIf}
  ${If} ${Silent}
  ${OrIf} $ModeWasGiven = 1
    Call ApplyMode
  ${EndIf}
FunctionEnd

Function ApplyMode
  StrCpy $0 "/AllUsers"
  ${IfThen} $GivenFolder != "" ${|} StrCpy $0 "$0 /D=$GivenFolder" ${|}
  !insertmacro Elevate "$EXEPATH" "$0"
  !insertmacro UseMode
  ReadRegStr $0 SHCTX "${KEY}" InstallLocation
  ${If} $GivenFolder != ""
    StrCpy $INSTDIR $GivenFolder
  ${ElseIf} $0 != ""
    StrCpy $INSTDIR $0
  ${ElseIf} $ForAll = 1
    StrCpy $INSTDIR "$PROGRAMFILES64\${NAME}"
  ${Else}
    StrCpy $INSTDIR "$LOCALAPPDATA\Programs\${NAME}"
  ${EndIf}
FunctionEnd

Function AskMode
  ${IfThen} $ModeWasGiven = 1 ${|} Abort ${|}
  !insertmacro MUI_HEADER_TEXT "Who is it for?" "${NAME} needs no Python and no network."
  nsDialogs::Create 1018
  Pop $0
  ${NSD_CreateRadioButton} 0 10u 100% 12u "&Everyone who uses this computer (needs an administrator)"
  Pop $ForAllButton
  ${NSD_CreateRadioButton} 0 30u 100% 12u "&Only me"
  Pop $0
  ${IfThen} $ForAll = 1 ${|} StrCpy $0 $ForAllButton ${|}
  ${NSD_Check} $0
  nsDialogs::Show
FunctionEnd

Function TakeMode
  ${NSD_GetState} $ForAllButton $ForAll
  Call ApplyMode
FunctionEnd

Section
  ; Before the old version goes, make sure that the new one can come.
  ClearErrors
  CreateDirectory $INSTDIR
  FileOpen $0 "$INSTDIR\estlab-setup.tmp" w
  ${If} ${Errors}
    !insertmacro Fail 5 "$INSTDIR cannot be written. Nothing was changed."
  ${EndIf}
  FileClose $0
  Delete "$INSTDIR\estlab-setup.tmp"
  !insertmacro RefuseIfRunningIn $INSTDIR

  ; The old uninstaller knows the old files.
  ReadRegStr $1 SHCTX "${KEY}" InstallLocation
  ${If} $1 != ""
  ${AndIf} ${FileExists} "$1\Uninstall.exe"
    !insertmacro RefuseIfRunningIn $1
    DetailPrint "Removing the earlier version"
    ClearErrors
    ExecWait '"$1\Uninstall.exe" /S _?=$1' $2
    ${IfThen} ${Errors} ${|} StrCpy $2 5 ${|}
    ${If} $2 <> 0
      !insertmacro Fail $2 "The earlier version in $1 could not be removed, so this one was not installed."
    ${EndIf}
    Delete "$1\Uninstall.exe"
    RMDir $1
  ${EndIf}

  SetOutPath $INSTDIR
  File /r "${FILES}"
  WriteUninstaller "$INSTDIR\Uninstall.exe"
  CreateShortcut /NoWorkingDir "$SMPROGRAMS\${NAME}.lnk" "$INSTDIR\${NAME}.exe"

  WriteRegStr SHCTX "${KEY}" DisplayName "${NAME}"
  WriteRegStr SHCTX "${KEY}" DisplayVersion "${VERSION}"
  WriteRegStr SHCTX "${KEY}" DisplayIcon "$INSTDIR\${NAME}.exe"
  WriteRegStr SHCTX "${KEY}" InstallLocation $INSTDIR
  WriteRegStr SHCTX "${KEY}" UninstallString '"$INSTDIR\Uninstall.exe"'
  ; Without _?= the uninstaller starts a copy of itself and returns at once, so its exit code is lost.
  WriteRegStr SHCTX "${KEY}" QuietUninstallString '"$INSTDIR\Uninstall.exe" /S _?=$INSTDIR'
  WriteRegDWORD SHCTX "${KEY}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD SHCTX "${KEY}" NoModify 1
  WriteRegDWORD SHCTX "${KEY}" NoRepair 1

  WriteRegStr SHCTX "Software\Classes\.estlab" "" "EstimationLab.Work"
  WriteRegStr SHCTX "Software\Classes\EstimationLab.Work" "" "${NAME} work"
  WriteRegStr SHCTX "Software\Classes\EstimationLab.Work\DefaultIcon" "" "$INSTDIR\${NAME}.exe,0"
  WriteRegStr SHCTX "Software\Classes\EstimationLab.Work\shell\open\command" "" '"$INSTDIR\${NAME}.exe" "%1"'
  System::Call "shell32::SHChangeNotify(i 0x08000000, i 0, p 0, p 0)" ; associations have changed
SectionEnd

Function un.onInit
  !insertmacro Begin
  ReadRegStr $0 HKLM "${KEY}" InstallLocation
  StrCpy $ForAll 0
  ${IfThen} $0 == $INSTDIR ${|} StrCpy $ForAll 1 ${|}
  !insertmacro Elevate "$INSTDIR\Uninstall.exe" ""
  !insertmacro UseMode
FunctionEnd

Section Uninstall
  !insertmacro RefuseIfRunningIn $INSTDIR
  !include "${REMOVAL}"
  Delete "$INSTDIR\Uninstall.exe"
  RMDir $INSTDIR
  ReadRegStr $0 SHCTX "${KEY}" InstallLocation
  ${If} $0 == $INSTDIR
    Delete "$SMPROGRAMS\${NAME}.lnk"
    DeleteRegKey SHCTX "${KEY}"
    DeleteRegKey SHCTX "Software\Classes\.estlab"
    DeleteRegKey SHCTX "Software\Classes\EstimationLab.Work"
  ${EndIf}
SectionEnd
